namespace Ledger.Tests;

public class AccountTests
{
    [Fact]
    public void Pays()
    {
        var account = new Account();
        account.Pay(100);
        Assert.Equal(-110, account.Balance);
    }
}
