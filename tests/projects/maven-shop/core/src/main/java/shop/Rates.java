package shop;

import java.io.IOException;

public class Rates {
    public static String tax() throws IOException {
        return new String(Rates.class.getResourceAsStream("/rates.txt").readAllBytes()).trim();
    }
}
