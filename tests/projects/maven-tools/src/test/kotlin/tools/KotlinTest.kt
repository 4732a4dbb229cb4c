package tools

class KotlinTest {
    @org.junit.jupiter.api.Test
    fun runs() {}
}
