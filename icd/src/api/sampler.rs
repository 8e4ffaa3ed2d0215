//! Samplers.

use ferrocl_runtime::Addressing;

use super::prelude::*;

pub const ENTRIES: &[Entry] = entries![
    clCreateSampler,
    clCreateSamplerWithProperties,
    clRetainSampler,
    clReleaseSampler,
    clGetSamplerInfo
];

const ADDRESSING: [(cl_addressing_mode, Addressing); 5] = [
    (CL_ADDRESS_NONE, Addressing::None),
    (CL_ADDRESS_CLAMP_TO_EDGE, Addressing::ClampToEdge),
    (CL_ADDRESS_CLAMP, Addressing::Clamp),
    (CL_ADDRESS_REPEAT, Addressing::Repeat),
    (CL_ADDRESS_MIRRORED_REPEAT, Addressing::MirroredRepeat),
];

fn new_sampler(
    context: Arc<Context>,
    [normalized, addressing, filter]: [cl_uint; 3],
    properties: Vec<cl_sampler_properties>,
) -> Result<Arc<Sampler>> {
    let &(_, addressing) = ADDRESSING.iter().find(|row| row.0 == addressing).ok_or_else(|| {
        error!(InvalidValue, "addressing_mode ({addressing:#x}) is no CL_ADDRESS_* value")
    })?;
    ensure!(
        normalized <= CL_TRUE,
        InvalidValue,
        "normalized_coords ({normalized}) is neither CL_TRUE nor CL_FALSE"
    );
    ensure!(
        matches!(filter, CL_FILTER_NEAREST | CL_FILTER_LINEAR),
        InvalidValue,
        "filter_mode ({filter:#x}) is no CL_FILTER_* value"
    );
    Ok(Arc::new(Sampler {
        header: Default::default(),
        context,
        normalized_coordinates: normalized == CL_TRUE,
        addressing,
        linear_filter: filter == CL_FILTER_LINEAR,
        properties,
    }))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateSampler(
    context: Handle<Context>,
    normalized: cl_bool,
    addressing: cl_addressing_mode,
    filter: cl_filter_mode,
    error_code: *mut cl_int,
) -> cl_sampler {
    create("clCreateSampler", context, error_code, || {
        new_sampler(context.get()?, [normalized, addressing, filter], Vec::new())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateSamplerWithProperties(
    context: Handle<Context>,
    properties: *const cl_sampler_properties,
    error_code: *mut cl_int,
) -> cl_sampler {
    create("clCreateSamplerWithProperties", context, error_code, || {
        let context = context.get()?;
        let defaults = [
            (CL_SAMPLER_NORMALIZED_COORDS, CL_TRUE),
            (CL_SAMPLER_ADDRESSING_MODE, CL_ADDRESS_CLAMP),
            (CL_SAMPLER_FILTER_MODE, CL_FILTER_NEAREST),
        ];
        let properties = Properties::read(
            properties,
            &defaults.map(|(name, _)| name.into()),
            Code::InvalidValue,
        )?;
        let narrow = |value: cl_sampler_properties| value.try_into().unwrap_or(cl_uint::MAX);
        let modes =
            defaults.map(|(name, default)| properties.get(name.into()).map_or(default, narrow));
        new_sampler(context, modes, properties.0)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clRetainSampler(sampler: Handle<Sampler>) -> cl_int {
    status("clRetainSampler", sampler, || sampler.retain())
}

#[unsafe(no_mangle)]
pub extern "C" fn clReleaseSampler(sampler: Handle<Sampler>) -> cl_int {
    status("clReleaseSampler", sampler, || sampler.release())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetSamplerInfo(
    sampler: Handle<Sampler>,
    name: cl_sampler_info,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    status("clGetSamplerInfo", sampler, || {
        let (sampler, answer) = (sampler.get()?, Answer::new(name, capacity, value, size)?);
        match name {
            CL_SAMPLER_REFERENCE_COUNT => answer.value(sampler.reference_count()),
            CL_SAMPLER_CONTEXT => answer.object(&sampler.context),
            CL_SAMPLER_NORMALIZED_COORDS => answer.boolean(sampler.normalized_coordinates),
            CL_SAMPLER_ADDRESSING_MODE => {
                let row = ADDRESSING.iter().find(|row| row.1 == sampler.addressing);
                answer.value(row.map_or(CL_ADDRESS_NONE, |row| row.0))
            }
            CL_SAMPLER_FILTER_MODE if sampler.linear_filter => answer.value(CL_FILTER_LINEAR),
            CL_SAMPLER_FILTER_MODE => answer.value(CL_FILTER_NEAREST),
            CL_SAMPLER_PROPERTIES => answer.array(&sampler.properties),
            _ => answer.unknown(),
        }
    })
}
