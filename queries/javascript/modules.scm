; import shout, { whisper as hush } from "./text"
(import_statement) @import

; export { shout } from "./shout"
; export function whisper() {}
(export_statement) @exports
