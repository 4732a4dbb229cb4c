pub async fn list() -> &'static str {
    "tea"
}
