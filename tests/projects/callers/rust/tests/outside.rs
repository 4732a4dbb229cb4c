#[test]
fn reexport() {
    assert_eq!(the_depot::weigh(1), 3);
}
