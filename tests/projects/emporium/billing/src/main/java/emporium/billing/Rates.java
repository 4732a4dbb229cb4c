package emporium.billing;

public class Rates {
    public static final int LATE = 5;
}
