//! `cache-export` and `cache-import`: the store's results in one file.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::packing::Packer;
use super::parcel::{Flaw, Item, MAX_BYTES, Parcel, VERSION};
use crate::model::{Context, Error, ErrorCode, Result, Slot, name_from_text};
use crate::protocol::{ExportReport, ExportRequest, ImportReport, ImportRequest};
use crate::store::{RECORDS_PER_SLOT, Shelf};
use crate::workspace::Workspace;
use crate::workspace::disk::Kind;

/// The newest of the compilers' judgements. One that is left out costs a moment of the compiler's time.
const MAX_JUDGEMENTS: usize = 100_000;

impl Workspace {
    /// It runs nothing, and judges nothing by today's variables or tools, which may not be those of the runs.
    pub fn export(&self, context: &Context, request: &ExportRequest) -> Result<ExportReport> {
        let path = self.named_file(context, &request.out, "--out")?;
        let (parcel, withheld) = self.synced(|state| {
            let mut slots = state.store.slots();
            slots.retain(|Slot { file, .. }| {
                matches!(file.as_str(), "" | "/") || state.disk.node(file).kind == Kind::File
            });
            let newest = |slot| state.items_in(slot).into_iter().take(RECORDS_PER_SLOT as usize).rev();
            let stored: Vec<Item> = slots.iter().flat_map(newest).collect();
            let mut packer = Packer::new(state, context, &stored);
            let items: Vec<Item> = stored.iter().filter_map(|item| packer.clean(item)).collect();
            let mut accepted = state.store.keys(Shelf::Gate, MAX_JUDGEMENTS);
            accepted.retain(|key| state.store.get(Shelf::Gate, key) == Some(true));
            accepted.reverse();
            let pack = packer.pack(&items);
            Ok((Parcel { items, accepted, ..pack }, packer.withheld))
        })?;
        let bytes = parcel.to_bytes();
        if bytes.len() as u64 > MAX_BYTES {
            let message = format!("the bundle would pass the limit of {} MiB. Use a remote cache", MAX_BYTES >> 20);
            return Err(Error::new(ErrorCode::InvalidRequest, message));
        }
        write_whole(&path, &bytes).map_err(|cause| {
            let message = format!("cannot write {}: {cause}. Name another file with --out", path.display());
            Error::new(ErrorCode::InvalidRequest, message)
        })?;
        let exported = parcel.items.iter().map(Item::results).sum();
        Ok(ExportReport { file: path.display().to_string(), bytes: bytes.len(), exported, withheld })
    }

    pub async fn import(&self, context: &Arc<Context>, request: &ImportRequest) -> Result<ImportReport> {
        let path = self.named_file(context, &request.input, "--input")?;
        let parcel = tokio::task::block_in_place(|| read(&path))?;
        let bindings = self.bindings(context).await?;
        let _taking = self.begin_taking().await?;
        let report = self.with(|state| {
            state.take_pack(context, &parcel)?;
            state.take_items(context, &bindings, parcel.items)
        })?;
        self.announce();
        Ok(ImportReport { file: path.display().to_string(), ..report })
    }

    fn named_file(&self, context: &Context, name: &str, flag: &str) -> Result<PathBuf> {
        if name.is_empty() {
            return Err(Error::new(ErrorCode::InvalidRequest, format!("no file was named. Name one with {flag}")));
        }
        Ok(self.root().path().join(name_from_text(&context.folder)).join(name_from_text(name)))
    }
}

fn read(path: &Path) -> Result<Parcel> {
    let refuse = |problem: String| {
        Error::new(ErrorCode::InvalidBundle, format!("{} {problem}. Nothing was imported", path.display()))
    };
    let unreadable = |cause| refuse(format!("cannot be read: {cause}. Name a file that `tctx cache-export` wrote"));
    let found = path.metadata().map_err(unreadable)?;
    if found.len() > MAX_BYTES {
        return Err(refuse(format!("is larger than a bundle can be, {} MiB. Check the name", MAX_BYTES >> 20)));
    }
    // Opening a FIFO would block.
    let bytes = found.is_file().then(|| std::fs::read(path)).transpose().map_err(unreadable)?;
    bytes.map_or(Err(Flaw::Foreign), |bytes| Parcel::from_bytes(&bytes)).map_err(|flaw| {
        refuse(match flaw {
            Flaw::Foreign => "is not a bundle. Name a file that `tctx cache-export` wrote".into(),
            Flaw::Newer(version) => {
                format!("is from a newer tctx: it has version {version}, and this one reads {VERSION}. Upgrade tctx")
            }
            Flaw::Damaged => "is damaged or cut short. Export it again".into(),
        })
    })
}

/// An older bundle stays until the new one is complete.
fn write_whole(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    if path.exists() && !path.is_file() {
        return Err(std::io::Error::other("it is not a regular file"));
    }
    let folder = path.parent().unwrap_or(&path);
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o666)).tempfile_in(folder)?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}
