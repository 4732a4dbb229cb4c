; package shop.orders;
(package
  (full_ident) @binding)

; option java_package = "com.shop.orders";
(source_file
  (option
    (identifier) @name
    (constant
      (string) @value)) @binding)

; message Order { … }
(source_file
  (message
    (message_name) @name) @definition)

; enum State { … }
(source_file
  (enum
    (enum_name) @name) @definition)

; service Orders { … }
(source_file
  (service
    (service_name) @name) @definition)
