package emporium.billing;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;

class InvoiceTest {
    @Test
    void titles() {
        assertEquals("Invoice 7", Invoice.title("7"));
    }
}
