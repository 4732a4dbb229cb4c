; let (net, tax) = split();
(let_declaration pattern: (_) @name) @binding

; fn total(net: u32) -> u32 { net }
(function_item parameters: (parameters (parameter pattern: (_) @name) @binding) body: (_) @value)

; |net| net * 2
(closure_expression parameters: (closure_parameters [(identifier) (tuple_pattern) (reference_pattern)] @binding) body: (_) @value)

; |net: u32| net * 2
(closure_expression parameters: (closure_parameters (parameter pattern: (_) @name) @binding) body: (_) @value)

; for net in prices { sum += net }
(for_expression pattern: (_) @binding body: (_) @value)

; Some(net) => net
(match_arm pattern: (match_pattern . (_) @binding)) @value

; if let Some(net) = price { net }
(if_expression condition: (let_condition pattern: (_) @binding) consequence: (_) @value)

; while let Some(net) = prices.pop() { sum += net }
(while_expression condition: (let_condition pattern: (_) @binding) body: (_) @value)

; fn first<T>(list: &[T]) -> &T
(_ type_parameters: (type_parameters (type_parameter name: (_) @binding))) @value
