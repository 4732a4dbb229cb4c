package shop;

class ManualTest {
    @org.junit.jupiter.api.Test
    void isLeftOut() {
        throw new AssertionError("the build excludes this class");
    }
}
