package tools;

class JavaTest {
    @org.junit.jupiter.api.Test
    void runs() {}
}
