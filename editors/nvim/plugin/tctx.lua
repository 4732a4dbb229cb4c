require('tctx.hooks').install()
