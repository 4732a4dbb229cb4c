package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;

class CartTest {
    @Test
    void ships() {
        assertEquals(15, Cart.total(10));
    }
}
