//! What a running program's file says of it. The file may be gone by the end of the run.

use std::fs::File;
use std::os::unix::fs::MetadataExt;

use object::{Object, ObjectSection, ReadCache};
use rustc_hash::FxHashMap;

use super::Size;

/// A process has one tracer at most, and these need to be that of their children.
const DEBUGGERS: [&str; 7] = ["gdb", "gdbserver", "lldb-server", "strace", "ltrace", "dlv", "rr"];
/// LeakSanitizer traces its own process at the end, and fails it if it cannot.
const LEAK_CHECKERS: [&str; 5] = ["__asan_init", "__hwasan_init", "__lsan_init", "libasan.so", "liblsan.so"];

#[derive(Clone, Copy, Default)]
pub struct Image {
    pub size: Option<Size>,
    /// It uses `ptrace` itself.
    pub traces: bool,
}

#[derive(Default)]
pub struct Images(FxHashMap<(u64, u64, i64, i64), Image>);

impl Images {
    pub fn of(&mut self, id: libc::pid_t) -> Image {
        let link = format!("/proc/{id}/exe");
        let Ok((found, file)) = File::open(&link).and_then(|file| Ok((file.metadata()?, file))) else {
            return Image::default();
        };
        *self.0.entry((found.dev(), found.ino(), found.ctime(), found.ctime_nsec())).or_insert_with(|| {
            let path = std::fs::read_link(link).unwrap_or_default();
            let image = read(file, found.len()).unwrap_or_default();
            Image { traces: image.traces || DEBUGGERS.iter().any(|name| path.ends_with(name)), ..image }
        })
    }
}

fn read(file: File, bytes: u64) -> Option<Image> {
    let cache = ReadCache::new(file);
    let file = object::File::parse(&cache).ok()?;
    let debug =
        file.sections().filter(|it| it.name().is_ok_and(|it| it.starts_with(".debug_") || it.starts_with(".zdebug_")));
    let debug_bytes = debug.filter_map(|section| Some(section.file_range()?.1)).sum();
    let names = file.section_by_name(".dynstr").and_then(|names| names.data().ok()).unwrap_or_default();
    let traces = LEAK_CHECKERS.iter().any(|mark| memchr::memmem::find(names, mark.as_bytes()).is_some());
    Some(Image { size: Some(Size { bytes, debug_bytes }), traces })
}
