-- Colours the headings in the window of `:Tctx output`, and the lines that pytest marks.

vim.cmd([[
  syntax match TctxFailed /^\(✗\|E\) .*/
  syntax match TctxPassed /^✓ .*/
  syntax match TctxRunning /^↻ .*/
  syntax match TctxStale /^○ .*/
  syntax match TctxSkipped /^– .*/
]])
