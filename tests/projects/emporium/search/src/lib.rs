mod products;
mod suggestions;

use axum::{routing::get, Router};

pub fn app() -> Router {
    let routes = Router::new().nest("/products", products::router()).route("/suggest", get(suggestions::list));
    Router::new().nest("/search", routes)
}
