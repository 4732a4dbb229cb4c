namespace Ledger.Text;

public static class Amounts
{
    public static string Spelled(this int cents) => $"{cents} cents";
}
