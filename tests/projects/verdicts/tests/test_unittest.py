import unittest


class Arithmetic(unittest.TestCase):
    def test_passes(self):
        self.assertEqual(1 + 1, 2)

    def test_fails(self):
        self.assertEqual(1 + 1, 3)

    @unittest.skip("not today")
    def test_skipped(self):
        self.fail()

    @unittest.expectedFailure
    def test_expected_failure(self):
        self.fail()

    @unittest.expectedFailure
    def test_unexpected_success(self):
        pass

    def test_subtests_pass(self):
        for number in (1, 2):
            with self.subTest(number=number):
                self.assertTrue(number)

    def test_one_subtest_fails(self):
        for number in (1, 0, 2):
            with self.subTest(number=number):
                self.assertTrue(number)


class BrokenClass(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        raise RuntimeError("in setUpClass")

    def test_never_reached(self):
        pass


class BrokenTearDown(unittest.TestCase):
    def tearDown(self):
        raise RuntimeError("in tearDown")

    def test_passes_first(self):
        pass


class Awaited(unittest.IsolatedAsyncioTestCase):
    async def test_coroutine(self):
        self.assertTrue(True)
