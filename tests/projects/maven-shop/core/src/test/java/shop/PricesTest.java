package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.*;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PricesTest {
    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void doubles(int price) {
        assertEquals(price + price, Prices.twice(price));
    }

    @Test
    @Disabled("not yet")
    void rounds() {}

    @Nested
    @DisplayName("with nothing to pay")
    class Free {
        @Test
        @DisplayName("it stays free")
        void stays() {
            assertEquals(0, Prices.twice(0));
        }
    }
}
