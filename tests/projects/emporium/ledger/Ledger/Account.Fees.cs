namespace Ledger;

public partial class Account
{
    static int Fee(int cents) => cents / 10;
}
