package shop;

public class Cart {
    public static int total(int price) {
        return price + Prices.SHIPPING;
    }
}
