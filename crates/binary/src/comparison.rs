//! Compares two builds of one file: their host code, and their GPU code kernel by kernel. What only names a
//! build does not count: compilation unit IDs (CUIDs), debug information and build IDs.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::LazyLock;

use bstr::ByteSlice;
use itertools::chain;
use object::{Object, ObjectKind, ObjectSection, ObjectSymbol, RelocationTarget, SectionKind, SymbolKind};
use regex::bytes::Regex;
use serde::Serialize;

use super::code_object::{self, DISTANCE_TO_CODE, Kernel};
use super::contents::{self, CodeForm, Depth, Whereabouts};
use super::{Malformed, bundle, demangle};
use base::text;

/// clang makes these names from a hash of the command line and the source's path.
static CUID: LazyLock<Regex> = LazyLock::new(|| {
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
    targets: BTreeMap<String, Functions>,
    /// Whether it has GPU code that cannot be read.
    pub is_incomplete: bool,
}

#[derive(Default)]
struct Functions {
    /// Several units may each have a function of one name.
    functions: BTreeMap<String, BTreeSet<(Hash, Option<Kernel>)>>,
    data: BTreeSet<Hash>,
    /// It is lowered only if the other file's differs.
    bitcode: BTreeSet<Vec<u8>>,
}

#[derive(Default, Serialize)]
pub struct Comparison {
    pub host_differs: bool,
    /// The targets whose code differs, or which only one of the files has.
    pub targets: Vec<TargetChange>,
}

#[derive(Serialize)]
pub struct TargetChange {
    pub target: String,
    pub change: Change,
    pub kernels: Vec<KernelChange>,
    /// The names of the GPU functions that differ and are not kernels.
    pub functions: Vec<String>,
}

#[derive(Serialize)]
pub struct KernelChange {
    pub name: String,
    pub change: Change,
    pub old: Option<Kernel>,
    pub new: Option<Kernel>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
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
                    CodeForm::CodeObject(_) => code.add(&image.bytes)?,
                    CodeForm::Bitcode => drop(code.bitcode.insert(image.bytes.into_owned())),
                    CodeForm::Spirv | CodeForm::Other => drop(code.data.insert(hash(&image.bytes))),
                }
            }
            release();
            Ok(())
        })?;
        self.is_incomplete |= matches!(place, Whereabouts::Archives(_));
        Ok(())
    }

    pub fn compare(mut self, mut new: Self, lower: Lower) -> Comparison {
        let names = BTreeSet::from_iter(self.targets.keys().chain(new.targets.keys()).cloned());
        let of_target = |target: String| {
            let old = self.targets.remove(&target);
            let new = new.targets.remove(&target);
            let change = Change::between(&old, &new);
            let [mut old, mut new] = [old, new].map(Option::unwrap_or_default);
            if old.bitcode != new.bitcode {
                old.lower(&target, lower);
                new.lower(&target, lower);
            }
            let differs = change != Change::Changed || old.functions != new.functions || old.data != new.data;
            differs.then(|| old.changes(&new, target, change))
        };
        Comparison { targets: names.into_iter().filter_map(of_target).collect(), host_differs: self.host != new.host }
    }
}

impl Functions {
    fn add(&mut self, code: &[u8]) -> Result<(), Malformed> {
        let elf = object::File::parse(code)?;
        let kernels = code_object::kernels(code)?.into_iter();
        let mut kernels = BTreeMap::from_iter(kernels.map(|kernel| (kernel.symbol.clone(), kernel)));
        let mut data = HashMap::new();
        for section in elf.sections().filter(is_loaded) {
            if section.kind() != SectionKind::Text {
                let contents = section.data()?.to_vec();
                data.insert(Some(section.index()), (section.address(), contents));
            }
        }
        // A stripped code object has only the second table.
        let symbols = match elf.symbols().next() {
            Some(_) => elf.symbols(),
            None => elf.dynamic_symbols(),
        };
        for symbol in symbols {
            let name = symbol.name()?;
            if symbol.kind() == SymbolKind::Text
                && let Some(instructions) = code_object::contents_of(&elf, &symbol)
            {
                let plain = without_ids(name.as_bytes()).to_str_lossy().into_owned();
                let kernel = kernels.remove(name).map(|kernel| kernel.named(plain.clone()));
                let versions = self.functions.entry(plain).or_default();
                versions.insert((hash(instructions), kernel));
            } else if name.ends_with(".kd")
                && let Some((start, bytes)) = data.get_mut(&symbol.section_index())
                && let Some(descriptor) = bytes.get_mut(symbol.address().wrapping_sub(*start) as usize..)
                && let Some(distance) = descriptor.get_mut(DISTANCE_TO_CODE)
            {
                // This changes with the size of whatever lies between a kernel and its descriptor.
                distance.fill(0);
            }
        }
        self.data.extend(data.values().map(|(_, data)| hash(data)));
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

    fn changes(&self, new: &Self, target: String, change: Change) -> TargetChange {
        let mut kernels = Vec::new();
        let mut functions = Vec::new();
        let none = BTreeSet::new();
        let mut symbols = BTreeSet::from_iter(self.functions.keys().chain(new.functions.keys()));
        symbols.retain(|symbol| self.functions.get(*symbol) != new.functions.get(*symbol));
        let names = demangle::names(symbols.iter().map(|symbol| symbol.as_str()));
        for symbol in &symbols {
            let name = names[symbol.as_str()].clone();
            let [old, new] = [self, new].map(|code| code.functions.get(*symbol).unwrap_or(&none));
            let kernel =
                |of: &BTreeSet<(Hash, Option<Kernel>)>, other| of.difference(other).chain(of).next()?.1.clone();
            match (kernel(old, new), kernel(new, old)) {
                (None, None) => functions.push(name),
                (old, new) => kernels.push(KernelChange { name, change: Change::between(&old, &new), old, new }),
            }
        }
        TargetChange { target, change, kernels, functions }
    }
}

fn hash(bytes: &[u8]) -> Hash {
    blake3::hash(bytes).into()
}

fn without_ids(bytes: &[u8]) -> Cow<'_, [u8]> {
    CUID.replace_all(bytes, &b"$1"[..])
}

/// Whether a section is code or data of the program's own, and not a table for the loader.
fn is_loaded(section: &object::Section) -> bool {
    let is_table = section
        .name_bytes()
        .is_ok_and(|name| name.ends_with(b"hash") || name.starts_with(b".gnu.version") || name == b".dynstr");
    super::is_allocated(section) && !is_table && !matches!(section.kind(), SectionKind::Metadata | SectionKind::Note)
}

/// Covers everything that the host runs, reads or links by. A file of any other format counts as a whole.
fn host_hash(file: &[u8]) -> Hash {
    if let Ok(bundle) = bundle::Bundle::parse(file) {
        return hash(&bundle.host_code().unwrap_or_default().concat());
    }
    let elf = match object::File::parse(file) {
        _ if code_object::version(file).is_some() => return hash(&[]),
        Ok(elf) if elf.sections().next().is_some() => elf,
        _ => return hash(file),
    };
    let is_linked = elf.kind() != ObjectKind::Relocatable;
    let table = if is_linked { elf.dynamic_symbols() } else { elf.symbols() };
    let symbols = BTreeMap::from_iter(table.map(|symbol| (symbol.index().0, symbol)));
    let name_of = |symbol: &object::Symbol| {
        let name = match (symbol.kind(), symbol.section_index()) {
            (SymbolKind::Section, Some(index)) => elf.section_by_index(index).and_then(|section| section.name_bytes()),
            _ => symbol.name_bytes(),
        };
        without_ids(name.unwrap_or_default()).into_owned()
    };
    let describe = |(offset, relocation): (u64, object::Relocation)| {
        let target = match relocation.target() {
            RelocationTarget::Symbol(index) => symbols.get(&index.0).map(name_of),
            _ => None,
        };
        let flags = relocation.flags();
        let addend = relocation.addend();
        format!("{offset} {flags:?} {addend} {target:?}").into_bytes()
    };

    // The parts are sorted, since the order of a linked file's tables depends on the names in them.
    let mut parts = BTreeSet::new();
    for section in elf.sections().filter(is_loaded) {
        let name = section.name_bytes().unwrap_or_default();
        if super::is_gpu_section(&section) || is_linked && name.starts_with(UNWIND_TABLES) {
            continue;
        }
        let data = without_ids(section.data().unwrap_or_default());
        let size = if data.is_empty() { section.size() } else { 0 };
        let own = [without_ids(name), data, size.to_le_bytes().to_vec().into()];
        let relocations = section.relocations().map(|relocation| describe(relocation).into());
        parts.insert(text::hash(chain(own, relocations)).into_bytes());
    }
    parts.extend(elf.dynamic_relocations().into_iter().flatten().map(describe));
    for symbol in symbols.values().filter(|symbol| symbol.is_global()) {
        let binding = [symbol.is_weak(), symbol.is_undefined()].map(u8::from);
        parts.insert([&name_of(symbol)[..], &binding].concat());
    }
    parts.extend(contents::needed_libraries(file).into_iter().map(Vec::from));
    hash(text::hash(parts).as_bytes())
}
