//! Whether a root may run code unasked: by itself, or as a work tree of a repository.

use super::Workspace;
use crate::model::{Error, ErrorCode, Repository, Result, Root};
use crate::protocol::{TrustReport, WorktreesReport, WorktreesRequest};
use crate::store::Home;

pub fn is_trusted(home: &Home, root: &Root) -> bool {
    home.trusts(root) || is_trusted_as_work_tree(home, root)
}

fn is_trusted_as_work_tree(home: &Home, root: &Root) -> bool {
    Repository::around(root).is_some_and(|it| home.trusts_work_trees(&it.project(root)) && it.owns_work_tree())
}

impl Workspace {
    pub fn trust_report(&self) -> TrustReport {
        let as_work_tree = is_trusted_as_work_tree(&self.host.home, self.root());
        TrustReport { root: self.root().path().display().to_string(), trusted: self.is_trusted(), as_work_tree }
    }

    pub fn authorize_worktrees(&self, request: &WorktreesRequest) -> Result<WorktreesReport> {
        let (home, root) = (&self.host.home, self.root());
        let refuse = |problem: &str| Error::new(ErrorCode::NoGit, format!("{} {problem}", root.path().display()));
        let repository = Repository::around(root)
            .ok_or_else(|| refuse("is not in a git repository, so it has no work trees. Use `tctx register`"))?;
        // The first tree of a submodule has its git folder elsewhere, and nothing there points back.
        if !request.revoke && !repository.owns_work_tree() && repository.git_folder != repository.common_folder {
            return Err(refuse(
                "is not a work tree that its repository knows. If it was moved, run `git worktree repair`",
            ));
        }
        home.set_work_trees_trusted(&repository.project(root), !request.revoke)?;
        self.announce();
        let roots = repository.work_trees().into_iter().map(|tree| repository.counterpart(root, &tree));
        let roots = roots.filter(|root| root.path().is_dir() && is_trusted(home, root));
        Ok(WorktreesReport {
            repository: repository.common_folder.display().to_string(),
            authorized: !request.revoke,
            trusted_roots: roots.map(|root| root.path().display().to_string()).collect(),
        })
    }
}
