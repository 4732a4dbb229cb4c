namespace Ledger;

public class FactAttribute : Attribute;

public static class Assert
{
    public static void Equal(object expected, object found)
    {
        if (!expected.Equals(found)) throw new Exception($"expected {expected}, found {found}");
    }
}
