use axum::{extract::Path, routing::get, Router};

pub fn router() -> Router {
    Router::new().route("/{words}", get(find))
}

async fn find(Path(words): Path<String>) -> String {
    words.to_lowercase()
}
