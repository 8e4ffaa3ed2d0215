//! A work-item's loads, stores and atomics.

use smallvec::{SmallVec, smallvec};

use super::{Item, Lanes};
use crate::arithmetic::{ATOMICS, apply, convert, integer};
use crate::memory::{Access, Location, Memory};
use crate::syntax::{Expr, Home, Op, Style};

/// Where the lanes of a value lie in an array or a variable.
type Indices = SmallVec<[usize; 4]>;

/// The array and index that a pointer's bits stand for. Zero is the null pointer.
pub(super) fn target(pointer: u64) -> Option<Location> {
    Some(((pointer >> 32).checked_sub(1)? as usize, pointer as u32 as usize))
}

impl Item<'_> {
    pub(super) fn number(&mut self, expr: &Expr, memory: &mut Memory) -> Option<i128> {
        Some(integer(expr.ty, self.value(expr, memory)?[0]))
    }

    /// Moves a location, which must leave room for `lanes` elements.
    fn advance(&self, (array, index): Location, by: i128, lanes: u8) -> Option<Location> {
        let index = usize::try_from(index as i128 + by).ok()?;
        let end = index.checked_add(lanes.into())?;
        (end <= self.kernel.arrays[array].data.len()).then_some((array, index))
    }

    /// The same for what a pointer points to. A field has no neighbours.
    fn follow(&self, pointer: u64, by: i128, lanes: u8) -> Option<Location> {
        let at = target(pointer)?;
        let is_field = self.kernel.arrays[at.0].home == Home::Field;
        self.advance(at, by, lanes).filter(|_| !is_field || (by == 0 && lanes == 1))
    }

    /// The bits of the pointer that `&a[i]` or `p + i` gives.
    pub(super) fn address(&mut self, expr: &Expr, memory: &mut Memory) -> Option<u64> {
        let by = self.number(expr.args.last()?, memory)?;
        let (array, index) = match expr.op {
            Op::Address(array) => self.advance((array, 0), by, 1)?,
            _ => {
                let pointer = self.value(&expr.args[0], memory)?[0];
                self.follow(pointer, by, 1)?
            }
        };
        Some((array as u64 + 1) << 32 | index as u64)
    }

    /// Where the first lane of an element lies.
    pub(super) fn locate(&mut self, element: &Expr, memory: &mut Memory) -> Option<Location> {
        let (lanes, index) = (element.ty.lanes, self.number(element.args.first()?, memory)?);
        let second = match element.args.get(1) {
            Some(second) => Some(self.value(second, memory)?[0]),
            None => None,
        };
        match element.op {
            Op::Pointee => self.follow(second?, index, lanes),
            Op::Element(array, style) => {
                let (array, stride) = (array + usize::from(second == Some(0)), style.stride(lanes));
                self.advance((array, 0), index * i128::from(stride), lanes.max(stride))
            }
            _ => None,
        }
    }

    /// The lanes of its vector that a swizzle or a subscript selects.
    pub(super) fn selection(&mut self, expr: &Expr, memory: &mut Memory) -> Option<Indices> {
        if let Op::Swizzle(lanes, _) = &expr.op {
            return Some(lanes.iter().map(|&lane| lane.into()).collect());
        }
        let lane = usize::try_from(self.number(&expr.args[1], memory)?).ok()?;
        (lane < expr.args[0].ty.lanes.into()).then(|| smallvec![lane])
    }

    /// The array that an access reaches, and each lane's index. Components that it does not name
    /// are not touched, so other work-items may store them.
    fn reach(&mut self, expr: &Expr, memory: &mut Memory) -> Option<(usize, Indices)> {
        let (element, lanes) = match expr.op {
            Op::Swizzle(..) | Op::Lane => (&expr.args[0], self.selection(expr, memory)?),
            _ => (expr, (0..expr.ty.lanes.into()).collect()),
        };
        let (array, first) = self.locate(element, memory)?;
        Some((array, lanes.into_iter().map(|lane| first + lane).collect()))
    }

    /// A lock guards the elements with its own index in the two arrays after its own.
    fn access(&self, (array, index): Location, unguarded: Access) -> Access {
        match self.lock {
            Some((locks, at)) if at == index && (locks + 1..=locks + 2).contains(&array) => {
                Access::Locked
            }
            _ => unguarded,
        }
    }

    fn read(&self, at @ (array, index): Location, memory: &mut Memory) -> Option<u64> {
        let declared = &self.kernel.arrays[array];
        if declared.home.is_private() {
            // An array of pointers has no initialiser.
            return Some(self.private[array][index])
                .filter(|&v| v != 0 || !declared.ty.is_pointer());
        }
        if declared.home.is_input() {
            return Some(declared.data[index]);
        }
        match memory.message(self.agent, at) {
            Some(value) => (memory.is_replay || self.received.contains(&at)).then_some(value),
            None => *memory.cell(self.agent, at, self.access(at, Access::Read))?,
        }
    }

    fn write(
        &mut self,
        at @ (array, index): Location,
        bits: u64,
        memory: &mut Memory,
    ) -> Option<()> {
        match self.kernel.arrays[array].home.is_private() {
            true => self.private[array][index] = bits,
            false => *memory.cell(self.agent, at, self.access(at, Access::Write))? = Some(bits),
        }
        Some(())
    }

    pub(super) fn load(&mut self, expr: &Expr, memory: &mut Memory) -> Option<Lanes> {
        let (array, indices) = self.reach(expr, memory)?;
        let lanes = indices.into_iter().map(|index| self.read((array, index), memory));
        match expr.op {
            Op::Element(_, Style::Half) => {
                let half = self.kernel.arrays[array].ty;
                lanes.map(|bits| convert(half, expr.ty, false, bits?)).collect()
            }
            _ => lanes.collect(),
        }
    }

    pub(super) fn assign(&mut self, to: &Expr, value: Lanes, memory: &mut Memory) -> Option<()> {
        match (&to.op, to.args.first().map(|arg| &arg.op)) {
            (&Op::Variable(variable), _) => self.variables[variable] = value,
            (Op::Swizzle(..) | Op::Lane, Some(&Op::Variable(variable))) => {
                for (lane, bits) in self.selection(to, memory)?.into_iter().zip(value) {
                    self.variables[variable][lane] = bits;
                }
            }
            (Op::Pixel(_), _) => drop(self.pixel(to, Some(value), memory)?),
            _ => {
                let (array, indices) = self.reach(to, memory)?;
                for (index, mut bits) in indices.into_iter().zip(value) {
                    if let Op::Element(_, Style::Half) = to.op {
                        bits = convert(to.ty, self.kernel.arrays[array].ty, false, bits)?;
                    }
                    self.write((array, index), bits, memory)?;
                }
            }
        }
        Some(())
    }

    /// Writes a pixel if there is a colour for it, and otherwise reads it.
    pub(super) fn pixel(
        &mut self,
        pixel: &Expr,
        colour: Option<Lanes>,
        memory: &mut Memory,
    ) -> Option<Lanes> {
        let Op::Pixel(array) = pixel.op else { return None };
        let Home::Image(image) = self.kernel.arrays[array].home else { return None };
        let coordinates = pixel.args.iter().map(|arg| Some(self.value(arg, memory)?[0]));
        let first = image.locate(pixel.args[0].ty, &coordinates.collect::<Option<Lanes>>()?)?;
        let channel = self.kernel.arrays[array].ty;
        if let Some(colour) = colour {
            for (index, &lane) in (first?..).zip(image.lanes()) {
                self.write((array, index), image.write(channel, colour[lane])?, memory)?;
            }
            return Some(colour);
        }
        let channels = (0..image.lanes().len())
            .map(|n| first.map_or(Some(0), |first| self.read((array, first + n), memory)));
        Some(image.read(channel, &channels.collect::<Option<Lanes>>()?)?.into())
    }

    /// Applies an atomic function, and gives the old value.
    pub(super) fn fetch(
        &mut self,
        name: &str,
        element: &Expr,
        operand: u64,
        memory: &mut Memory,
    ) -> Option<u64> {
        let at = self.locate(element, memory)?;
        let operation = ATOMICS.iter().position(|&(known, _)| known == name)?;
        let cell = memory.cell(self.agent, at, Access::Atomic(operation as u8))?;
        let old = (*cell)?;
        *cell = apply(ATOMICS[operation].1, element.ty, element.ty, &[old, operand]);
        Some(old)
    }

    /// Sends a message and counts the arrival. The last to arrive may read every message.
    pub(super) fn arrive(
        &mut self,
        (counter, index): Location,
        count: usize,
        memory: &mut Memory,
    ) -> Option<bool> {
        memory.send(self.agent, (counter + 1, index))?;
        let arrivals = memory.cell(self.agent, (counter, 0), Access::Atomic(0))?.as_mut()?;
        *arrivals += 1;
        let is_last = *arrivals == count as u64;
        if is_last {
            let length = self.kernel.arrays[counter + 1].data.len();
            self.received.extend((0..length).map(|index| (counter + 1, index)));
        }
        Some(is_last)
    }
}
