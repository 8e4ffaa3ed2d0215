//! Reads of images through samplers, and writes of a work-item's own pixel.

use super::Generator;
use crate::arithmetic::from_real;
use crate::image::{Addressing, Image, Order, Sampler, Usage};
use crate::syntax::{Expr, Home, Op, Stmt};
use crate::types::{Class, Type};

impl Generator {
    fn sampler(&mut self, is_linear: bool) -> Sampler {
        use Addressing::{Clamp, ClampToEdge, MirroredRepeat, Repeat};
        let all =
            [Addressing::None, ClampToEdge, ClampToEdge, Clamp, Clamp, Repeat, MirroredRepeat];
        let addressing = self.pick(&all[usize::from(is_linear)..]);
        let is_normalised = matches!(addressing, Repeat | MirroredRepeat) || self.one_in(4);
        Sampler { addressing, is_normalised, is_linear, is_argument: self.one_in(3) }
    }

    /// A new image, which has a pixel for each work-item if it can be written.
    fn image(&mut self, usage: Usage) -> (usize, Image) {
        let is_linear = matches!(usage, Usage::ReadOnly(Some(Sampler { is_linear: true, .. })));
        let (channel, is_normalised) = match self.rng.u8(..if is_linear { 4 } else { 7 }) {
            0 => (Type::FLOAT, false),
            1 => (self.pick(&[Type::FLOAT, Type::HALF]), false),
            2 | 3 => (Type::scalar(Class::Unsigned, self.pick(&[8, 8, 16])), true),
            _ => {
                let class = self.pick(&[Class::Signed, Class::Unsigned]);
                (Type::scalar(class, self.pick(&[8, 16, 32])), false)
            }
        };
        let orders = [Order::R, Order::Rg, Order::Rgba, Order::Rgba, Order::Bgra];
        let order = self.pick(&orders[..4 + usize::from(channel.bits == 8)]);
        let (dimensions, mut size) = (self.pick(&[1, 2, 2, 2, 3]), [1; 3]);
        size[..dimensions].fill_with(|| self.pick(&[2, 3, 8, 13, 16, 20]));
        if !matches!(usage, Usage::ReadOnly(_)) {
            let slice: usize = size[..dimensions - 1].iter().product();
            size[dimensions - 1] = self.items().div_ceil(slice).max(2);
        }
        let image = Image { dimensions, size, order, is_normalised, usage };
        let length = size.iter().product::<usize>() * image.lanes().len();
        (self.array(Home::Image(image), channel, length), image)
    }

    pub(super) fn start_images(&mut self) {
        for _ in 0..self.rng.u8(1..3) {
            let sampler = (!self.one_in(4)).then(|| self.sampler(false));
            let image = self.image(Usage::ReadOnly(sampler));
            self.images.push(image);
        }
    }

    fn pixel(&self, (array, image): (usize, Image), coordinates: Vec<Expr>) -> Expr {
        Expr::new(Op::Pixel(array), image.colour(self.kernel.arrays[array].ty), coordinates)
    }

    /// Any pixel of an image that is only read. Float coordinates are exact, and never lie on the
    /// line between two pixels.
    pub(super) fn read_pixel(&mut self, (array, image): (usize, Image), is_uniform: bool) -> Expr {
        let sampler = image.sampler();
        let stays_inside = sampler.is_none_or(|sampler| sampler.addressing == Addressing::None);
        let is_normalised = sampler.is_some_and(|sampler| sampler.is_normalised);
        let is_float = is_normalised || sampler.is_some_and(|s| s.is_linear || self.one_in(3));
        let float =
            |number| Expr::new(Op::Constant(from_real(Type::FLOAT, number)), Type::FLOAT, []);
        let coordinate = |&size: &usize| {
            let steps = if is_normalised { 64 } else { size };
            let whole = match stays_inside {
                true => self.below(steps, is_uniform).to(Type::INT),
                false => self.below(4 * steps, is_uniform).to(Type::INT).by("-", steps as i64 / 2),
            };
            let centre = whole.clone().to(Type::FLOAT).infix("+", float(self.pick(&[0.25, 0.5])));
            match (is_float, is_normalised) {
                (false, _) => whole,
                (true, false) => centre,
                (true, true) => centre.infix("*", float(1.0 / 64.0)),
            }
        };
        let coordinates = image.size[..image.dimensions].iter().map(coordinate).collect();
        self.pixel((array, image), coordinates)
    }

    pub(super) fn use_images(&mut self) -> Vec<Stmt> {
        let choice = self.rng.u8(..8);
        if choice == 0 {
            let sampler = self.sampler(true);
            let image = self.image(Usage::ReadOnly(Some(sampler)));
            let (colour, output) =
                (self.read_pixel(image, false), self.output(Home::Loose, Type::FLOAT, 4));
            return vec![Stmt::assign(self.owned_element(&output, 4), colour)];
        }
        let source = self.pick(&self.images.clone());
        let colour = self.read_pixel(source, false);
        if choice < 4 {
            return vec![self.keep(colour)];
        }
        let usage = if choice == 4 { Usage::ReadWrite } else { Usage::WriteOnly };
        let (array, image) = self.image(usage);
        let mut rest = self.id.clone().to(Type::INT);
        let coordinate = |&size: &usize| {
            let outer = rest.clone().by("/", size as i64);
            std::mem::replace(&mut rest, outer).by("%", size as i64)
        };
        let coordinates = image.size[..image.dimensions].iter().map(coordinate).collect();
        let own = self.pixel((array, image), coordinates);
        let mut value = self.adapt(colour, own.ty).infix("+", self.expr(own.ty, 0, false));
        if usage == Usage::ReadWrite {
            value = value.infix("-", own.clone());
        }
        if image.is_normalised {
            value = value.by("/", 100);
        }
        let mut body = vec![Stmt::assign(own.clone(), value)];
        body.extend((usage == Usage::ReadWrite).then(|| self.keep(own)));
        body
    }
}
