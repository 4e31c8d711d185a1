//! Generates the gRPC code. protox compiles the protocol, so protoc is not needed.

use std::{error::Error, path::Path};

fn main() -> Result<(), Box<dyn Error>> {
    // The protocol is in this folder, or at the top of the referee's checkout.
    let folder = ["proto", "../../proto"]
        .into_iter()
        .find(|folder| Path::new(folder).is_dir())
        .ok_or("the folder proto/ is missing")?;
    println!("cargo::rerun-if-changed={folder}");
    tonic_prost_build::configure()
        .build_client(false)
        .generate_default_stubs(true)
        .compile_fds(protox::compile(["durak/v1/bot.proto"], [folder])?)?;
    Ok(())
}
