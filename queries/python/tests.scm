; assert total(2) == 4
(assert_statement) @assertion

; pytest_plugins = ["tests.fixtures"]
((assignment left: (identifier) @_name right: (_) @plugins)
 (#eq? @_name "pytest_plugins"))

; pytest_plugins += ["tests.servers"]
((augmented_assignment left: (identifier) @_name right: (_) @plugins)
 (#eq? @_name "pytest_plugins"))

; __test__ = False
((assignment left: (identifier) @_name right: [(true) (false)] @collected)
 (#eq? @_name "__test__"))

; test_helper.__test__ = False
((assignment left: (attribute object: (identifier) @name attribute: (_) @_name) right: [(true) (false)] @collected)
 (#eq? @_name "__test__"))
