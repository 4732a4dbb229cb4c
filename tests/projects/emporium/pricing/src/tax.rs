pub fn on(net: u64) -> u64 {
    net / 5
}

#[test]
fn is_a_fifth() {
    assert_eq!(on(100), 20);
}
