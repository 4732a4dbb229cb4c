namespace Ledger;

public partial class Account
{
    public int Balance { get; private set; }

    public void Pay(int cents) => Balance -= cents + Fee(cents);
}
