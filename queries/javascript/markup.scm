; <Theme.Provider value={theme}>
(jsx_opening_element name: (_) @reference)
