//! A Durak bot that always plays its cheapest card.

use std::{env, error::Error};

use tokio::net::UnixListener;
use tokio_stream::wrappers::UnixListenerStream;
use tonic::{Request, Response, Status, transport::Server};

use durak::bot_service_server::{BotService, BotServiceServer};
use durak::{Move, PlayRequest, PlayResponse};

pub mod durak {
    tonic::include_proto!("durak.v1");
}

/// The whole strategy. It must return one of the legal moves.
fn choose(request: &PlayRequest) -> Move {
    let trump = request.trump_card.unwrap_or_default().suit;
    let cost = |candidate: &&Move| {
        let card = candidate.card.unwrap_or_default();
        // Take and stop have no card, and come last.
        let gives_up = candidate.card.is_none();
        (gives_up, card.suit == trump, card.rank, card.suit)
    };
    let cheapest = request.legal_moves.iter().min_by_key(cost);
    *cheapest.expect("there is always a legal move")
}

struct Bot;

#[tonic::async_trait]
impl BotService for Bot {
    async fn play(&self, request: Request<PlayRequest>) -> Result<Response<PlayResponse>, Status> {
        Ok(Response::new(PlayResponse {
            r#move: Some(choose(request.get_ref())),
            ..Default::default()
        }))
    }
}

// A bot has one core, so more threads would gain nothing.
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let socket = env::var_os("DURAK_SOCKET")
        .ok_or("DURAK_SOCKET is not set. To try this bot, run: referee check .")?;
    let connections = UnixListenerStream::new(UnixListener::bind(socket)?);
    Server::builder()
        .serve_with_incoming(BotServiceServer::new(Bot), connections)
        .await?;
    Ok(())
}
