from referee.sdk import serve

serve(lambda request: request.legal_moves[0])
