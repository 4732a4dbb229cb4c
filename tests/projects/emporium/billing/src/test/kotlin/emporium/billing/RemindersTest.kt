package emporium.billing

import org.junit.jupiter.api.Assertions.assertEquals
import org.junit.jupiter.api.Test

class RemindersTest {
    @Test
    fun charges() = assertEquals(15, 10.overdue())
}
