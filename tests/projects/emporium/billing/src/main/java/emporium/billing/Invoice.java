package emporium.billing;

import emporium.messages.*;

public class Invoice {
    public static String title(String id) {
        return "Invoice " + new Order(id).id();
    }
}
