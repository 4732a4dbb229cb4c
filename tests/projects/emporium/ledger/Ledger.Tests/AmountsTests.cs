using Ledger.Text;

namespace Ledger.Tests;

public class AmountsTests
{
    [Fact]
    public void Spells() => Assert.Equal("5 cents", 5.Spelled());
}
