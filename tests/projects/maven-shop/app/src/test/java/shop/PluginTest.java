package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;

class PluginTest {
    @Test
    void loads() throws Exception {
        assertEquals("hello", Class.forName("shop.Gree" + "ter").getConstructor().newInstance().toString());
    }
}
