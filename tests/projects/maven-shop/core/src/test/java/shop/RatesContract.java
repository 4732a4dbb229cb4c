package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;

abstract class RatesContract {
    @Test
    void reads() throws Exception {
        assertEquals("20", Rates.tax());
    }
}
