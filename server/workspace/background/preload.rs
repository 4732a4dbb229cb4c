//! Loads the stored footprints once an editor has come. A save of an ignored file counts only if a loaded one names it.

use std::sync::Arc;

use crate::model::Result;
use crate::workspace::Workspace;

/// Footprints for each turn at the lock, which a keystroke may have to wait for.
const STEP: usize = 16;

impl Workspace {
    /// Never returns.
    pub(super) async fn preload_for_editors(self: Arc<Self>) {
        loop {
            self.background.editor_came.notified().await;
            // A panic costs this round only.
            let _ = tokio::spawn(self.clone().preload()).await;
            self.background.board.send_modify(|board| board.is_preloading = false);
        }
    }

    async fn preload(self: Arc<Self>) -> Result<()> {
        let _ = self.indexing().wait_for(|indexing| indexing.ready).await;
        let Some(context) = self.with(|state| self.speculation_context(&state.config)) else { return Ok(()) };
        for binding in self.bindings(&context).await? {
            let footprints = self.with(|state| {
                state.bind(&binding);
                state.unloaded_footprints(&*binding.unit)
            });
            for step in footprints.chunks(STEP) {
                self.with(|state| state.load_footprints(step));
                tokio::task::yield_now().await;
            }
        }
        Ok(())
    }
}
