package shop;

public class Prices {
    public static final int SHIPPING = 5;

    public static int twice(int price) {
        return price * 2;
    }
}
