//! Compares two builds of one file: their host code, and their GPU code kernel by kernel. What only names a
//! build does not count: the IDs of compilation units, debug information and build IDs.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use object::{
    Object, ObjectKind, ObjectSection, ObjectSymbol, RelocationTarget, SectionKind, SymbolKind,
};
use regex::bytes::Regex;

use super::code_object::{self, DISTANCE_TO_CODE, Kernel};
use super::contents::{self, Depth, Form, Place};
use super::{Malformed, bundle};

/// clang makes these names from a hash of the command line and the source's path.
static UNIT_ID: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(__hip_(?:cuid|gpubin_handle|fatbin)_|\.(?:static|intern)\.|__(?:static|intern)__)[0-9a-f]+";
    Regex::new(pattern).expect("the pattern is valid")
});

/// A linker derives these from the code, and places them after the GPU code.
const UNWIND_TABLES: &[u8] = b".eh_frame";

/// Turns a target's bitcode into an object, so that its functions can be compared.
pub type Lower<'a> = &'a dyn Fn(&str, &[u8]) -> Option<Vec<u8>>;

type Hash = [u8; blake3::OUT_LEN];

/// What is needed of a file to compare it with another. That of an archive covers all its members.
#[derive(Default)]
pub struct Fingerprint {
    host: BTreeSet<Hash>,
    targets: BTreeMap<String, Code>,
    /// Whether it has GPU code that cannot be read.
    pub is_incomplete: bool,
}

#[derive(Default)]
struct Code {
    /// Several units may each have a function of one name.
    functions: BTreeMap<String, BTreeSet<(Hash, Option<Kernel>)>>,
    data: BTreeSet<Hash>,
    /// It is lowered only if the other file's differs.
    bitcode: BTreeSet<Vec<u8>>,
}

#[derive(Default)]
pub struct Comparison {
    pub host_differs: bool,
    /// The targets whose code differs, or which only one of the files has.
    pub targets: BTreeMap<String, TargetChange>,
}

pub struct TargetChange {
    pub change: Change,
    pub kernels: Vec<KernelChange>,
    /// The symbols of the GPU functions that differ and are not kernels.
    pub functions: Vec<String>,
}

pub struct KernelChange {
    pub symbol: String,
    pub old: Option<Kernel>,
    pub new: Option<Kernel>,
}

#[derive(Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    Added,
    Removed,
    Changed,
}

impl Change {
    pub fn between<T>(old: &Option<T>, new: &Option<T>) -> Self {
        match (old, new) {
            (None, _) => Self::Added,
            (_, None) => Self::Removed,
            _ => Self::Changed,
        }
    }
}

impl Fingerprint {
    pub fn of(file: &[u8]) -> Result<Self, Malformed> {
        let mut fingerprint = Self::default();
        fingerprint.add(file, &|| ()).map(|()| fingerprint)
    }

    /// `release` frees what has been read so far.
    pub fn add(&mut self, file: &[u8], release: &dyn Fn()) -> Result<(), Malformed> {
        self.host.insert(host_hash(file));
        let place = contents::visit(file, Depth::Code, &mut |images| {
            for image in images {
                let code = self.targets.entry(image.target).or_default();
                match image.form {
                    Form::CodeObject(_) => code.add(&image.bytes)?,
                    Form::Bitcode => drop(code.bitcode.insert(image.bytes.into_owned())),
                    Form::Spirv | Form::Other => drop(code.data.insert(hash(&image.bytes))),
                }
            }
            release();
            Ok(())
        })?;
        self.is_incomplete |= matches!(place, Place::Archives(_));
        Ok(())
    }

    pub fn compare(mut self, mut new: Self, lower: Lower) -> Comparison {
        let names = BTreeSet::from_iter(self.targets.keys().chain(new.targets.keys()).cloned());
        let of_target = |target: String| {
            let (old, new) = (self.targets.remove(&target), new.targets.remove(&target));
            let change = Change::between(&old, &new);
            let [mut old, mut new] = [old, new].map(Option::unwrap_or_default);
            if old.bitcode != new.bitcode {
                [&mut old, &mut new]
                    .into_iter()
                    .for_each(|code| code.lower(&target, lower));
            }
            let differs =
                change != Change::Changed || old.functions != new.functions || old.data != new.data;
            differs.then(|| (target, old.changes(&new, change)))
        };
        Comparison {
            targets: names.into_iter().filter_map(of_target).collect(),
            host_differs: self.host != new.host,
        }
    }
}

impl Code {
    fn add(&mut self, code: &[u8]) -> Result<(), Malformed> {
        let elf = object::File::parse(code)?;
        let kernels = code_object::kernels(code)?.into_iter();
        let mut kernels =
            BTreeMap::from_iter(kernels.map(|kernel| (kernel.symbol.clone(), kernel)));
        let mut data = BTreeMap::new();
        for section in elf
            .sections()
            .filter(|section| is_loaded(section) && section.kind() != SectionKind::Text)
        {
            data.insert(
                section.index().0,
                (section.address(), section.data()?.to_vec()),
            );
        }
        // A stripped code object has only the second table.
        let symbols = if elf.symbols().next().is_some() {
            elf.symbols()
        } else {
            elf.dynamic_symbols()
        };
        for symbol in symbols {
            let name = symbol.name()?;
            if let Some(instructions) = code_object::contents_of(&elf, &symbol)
                .filter(|_| symbol.kind() == SymbolKind::Text)
            {
                let (kernel, name) = (
                    kernels.remove(name),
                    String::from_utf8_lossy(&without_ids(name.as_bytes())).into_owned(),
                );
                let kernel = kernel.map(|kernel| kernel.named(name.clone()));
                self.functions
                    .entry(name)
                    .or_default()
                    .insert((hash(instructions), kernel));
            } else if let Some((start, bytes)) = symbol
                .section_index()
                .and_then(|index| data.get_mut(&index.0))
                .filter(|_| name.ends_with(".kd"))
            {
                // This changes with the size of whatever lies between a kernel and its descriptor.
                let descriptor = bytes.get_mut(symbol.address().wrapping_sub(*start) as usize..);
                descriptor
                    .and_then(|bytes| bytes.get_mut(DISTANCE_TO_CODE))
                    .unwrap_or_default()
                    .fill(0);
            }
        }
        self.data
            .extend(data.values().map(|(_, bytes)| hash(bytes)));
        Ok(())
    }

    /// Bitcode that cannot be lowered is compared as it is.
    fn lower(&mut self, target: &str, lower: Lower) {
        for bitcode in std::mem::take(&mut self.bitcode) {
            if lower(target, &bitcode).is_none_or(|object| self.add(&object).is_err()) {
                self.data.insert(hash(&bitcode));
            }
        }
    }

    fn changes(&self, new: &Self, change: Change) -> TargetChange {
        let (mut kernels, mut functions, none) = (Vec::new(), Vec::new(), BTreeSet::new());
        for symbol in BTreeSet::from_iter(self.functions.keys().chain(new.functions.keys())) {
            let [old, new] = [self, new].map(|code| code.functions.get(symbol).unwrap_or(&none));
            let kernel = |of: &BTreeSet<(Hash, Option<Kernel>)>, other| {
                of.difference(other).chain(of).next()?.1.clone()
            };
            match (kernel(old, new), kernel(new, old)) {
                _ if old == new => {}
                (None, None) => functions.push(symbol.clone()),
                (old, new) => kernels.push(KernelChange {
                    symbol: symbol.clone(),
                    old,
                    new,
                }),
            }
        }
        TargetChange {
            change,
            kernels,
            functions,
        }
    }
}

fn hash(bytes: &[u8]) -> Hash {
    blake3::hash(bytes).into()
}

fn without_ids(bytes: &[u8]) -> Cow<'_, [u8]> {
    UNIT_ID.replace_all(bytes, &b"$1"[..])
}

/// Whether a section is code or data of the program's own, and not a table for the loader.
fn is_loaded(section: &object::Section) -> bool {
    let is_table = section.name_bytes().is_ok_and(|name| {
        name.ends_with(b"hash") || name.starts_with(b".gnu.version") || name == b".dynstr"
    });
    super::is_allocated(section)
        && !is_table
        && !matches!(section.kind(), SectionKind::Metadata | SectionKind::Note)
}

/// Covers everything that the host runs, reads or links by. A file of any other format counts as a whole.
fn host_hash(file: &[u8]) -> Hash {
    if let Ok(bundle) = bundle::Bundle::parse(file) {
        let host = Vec::from_iter(
            bundle
                .entries
                .iter()
                .filter(|entry| bundle::target_of(&entry.id).is_none()),
        );
        return hash(
            &bundle
                .contents(&host, u64::MAX)
                .unwrap_or_default()
                .concat(),
        );
    }
    let elf = match object::File::parse(file) {
        _ if code_object::version(file).is_some() => return hash(&[]),
        Ok(elf) if elf.sections().next().is_some() => elf,
        _ => return hash(file),
    };
    let is_linked = elf.kind() != ObjectKind::Relocatable;
    let symbols = BTreeMap::from_iter(
        if is_linked {
            elf.dynamic_symbols()
        } else {
            elf.symbols()
        }
        .map(|symbol| (symbol.index().0, symbol)),
    );
    let name_of = |symbol: &object::Symbol| {
        let section = symbol
            .section_index()
            .filter(|_| symbol.kind() == SymbolKind::Section);
        let name = section.map_or(symbol.name_bytes(), |index| {
            elf.section_by_index(index)?.name_bytes()
        });
        without_ids(name.unwrap_or_default()).into_owned()
    };
    let describe = |(offset, relocation): (u64, object::Relocation)| {
        let target = match relocation.target() {
            RelocationTarget::Symbol(index) => symbols.get(&index.0).map(name_of),
            _ => None,
        };
        format!(
            "{offset} {:?} {} {target:?}",
            relocation.flags(),
            relocation.addend()
        )
    };

    // The parts are sorted, since the order of a linked file's tables depends on the names in them.
    let mut parts = BTreeSet::new();
    for section in elf.sections().filter(is_loaded) {
        let name = section.name_bytes().unwrap_or_default();
        let is_left_out =
            super::is_gpu_section(name) || is_linked && name.starts_with(UNWIND_TABLES);
        if !is_left_out {
            let (data, mut hasher) = (
                without_ids(section.data().unwrap_or_default()),
                blake3::Hasher::new(),
            );
            let size = if data.is_empty() { section.size() } else { 0 };
            hasher
                .update(&without_ids(name))
                .update(&data)
                .update(&size.to_le_bytes());
            section
                .relocations()
                .for_each(|relocation| _ = hasher.update(describe(relocation).as_bytes()));
            parts.insert(hasher.finalize().as_bytes().to_vec());
        }
    }
    parts.extend(
        elf.dynamic_relocations()
            .into_iter()
            .flatten()
            .map(|relocation| describe(relocation).into_bytes()),
    );
    let globals = symbols.values().filter(|symbol| symbol.is_global());
    parts.extend(globals.map(|symbol| {
        [
            name_of(symbol),
            vec![symbol.is_weak().into(), symbol.is_undefined().into()],
        ]
        .concat()
    }));
    parts.extend(
        contents::needed_libraries(file)
            .into_iter()
            .map(String::into_bytes),
    );
    hash(crate::text::hash(parts).as_bytes())
}
