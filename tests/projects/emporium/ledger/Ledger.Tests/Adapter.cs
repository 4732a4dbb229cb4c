// Stands in for xUnit, so that `dotnet test` needs no package: it runs each method that has a [Fact].
using System.Reflection;
using Microsoft.VisualStudio.TestPlatform.ObjectModel;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Adapter;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Logging;

namespace Ledger.Adapting;

[FileExtension(".dll"), DefaultExecutorUri("executor://facts"), ExtensionUri("executor://facts")]
public class Adapter : ITestDiscoverer, ITestExecutor
{
    public void DiscoverTests(IEnumerable<string> sources, IDiscoveryContext context, IMessageLogger log, ITestCaseDiscoverySink sink) { }

    public void RunTests(IEnumerable<TestCase> tests, IRunContext context, IFrameworkHandle handle) { }

    public void Cancel() { }

    public void RunTests(IEnumerable<string> sources, IRunContext context, IFrameworkHandle handle)
    {
        var filter = context.GetTestCaseFilter(["FullyQualifiedName"], _ => TestCaseProperties.FullyQualifiedName);
        var methods = typeof(Adapter).Assembly.GetTypes().SelectMany(type => type.GetMethods());
        foreach (var method in methods.Where(method => method.IsDefined(typeof(FactAttribute))))
        {
            var test = new TestCase($"{method.ReflectedType.FullName}.{method.Name}", new Uri("executor://facts"), sources.First());
            if (filter?.MatchTestCase(test, _ => test.FullyQualifiedName) == false) continue;
            var result = new TestResult(test) { Outcome = TestOutcome.Passed };
            try
            {
                method.Invoke(Activator.CreateInstance(method.ReflectedType), null);
            }
            catch (TargetInvocationException error)
            {
                result.Outcome = TestOutcome.Failed;
                (result.ErrorMessage, result.ErrorStackTrace) = (error.InnerException.Message, error.InnerException.StackTrace);
            }
            handle.RecordResult(result);
        }
    }
}
