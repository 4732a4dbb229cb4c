package shop;

public class Greeter {
    @Override
    public String toString() {
        return "hello";
    }
}
