fn main() {
    if std::env::var("SCENARIO").as_deref() == Ok("stuck") {
        sums::halve(3);
    }
}
