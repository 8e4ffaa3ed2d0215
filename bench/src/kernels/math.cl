float normal_cdf(float x) {
    float k = 1.0f / (1.0f + 0.2316419f * fabs(x));
    float series = k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f +
                   k * (-1.821255978f + k * 1.330274429f))));
    float tail = 0.39894228f * exp(-0.5f * x * x) * series;
    return x > 0.0f ? 1.0f - tail : tail;
}

kernel void black_scholes(global const float *price, global const float *strike,
                          global const float *years, global float *call, float rate, float sigma) {
    int i = get_global_id(0);
    float s = price[i], k = strike[i], t = years[i];
    float spread = sigma * sqrt(t);
    float d = (log(s / k) + (rate + 0.5f * sigma * sigma) * t) / spread;
    call[i] = s * normal_cdf(d) - k * exp(-rate * t) * normal_cdf(d - spread);
}

kernel void black_scholes_double(global const double *price, global const double *strike,
                                 global const double *years, global double *call, double rate,
                                 double sigma) {
    int i = get_global_id(0);
    double s = price[i], k = strike[i], t = years[i];
    double spread = sigma * sqrt(t);
    double d = (log(s / k) + (rate + 0.5 * sigma * sigma) * t) / spread;
    call[i] = 0.5 * (s * erfc(-d * M_SQRT1_2) - k * exp(-rate * t) * erfc((spread - d) * M_SQRT1_2));
}

// Each wave is a frequency and an amplitude.
kernel void fourier_sum(global const float *places, constant float2 *waves, int count,
                        global float2 *out) {
    int i = get_global_id(0);
    float re = 0.0f, im = 0.0f;
    for (int k = 0; k < count; k++) {
        float angle = 2.0f * M_PI_F * waves[k].x * places[i];
        re += waves[k].y * cos(angle);
        im += waves[k].y * sin(angle);
    }
    out[i] = (float2)(re, im);
}

kernel void oscillator_double(global const double *times, global double *out, double decay) {
    size_t i = get_global_id(0);
    double t = times[i];
    out[i] = pow(1.0 + t, -decay) * sin(3.0 * t) + cos(t) * atan(t);
}

kernel void great_circle(global const float2 *places, global float *angles, float latitude,
                         float longitude) {
    size_t i = get_global_id(0);
    float2 place = places[i];
    float north = sin(0.5f * (place.x - latitude)), east = sin(0.5f * (place.y - longitude));
    float a = north * north + cos(latitude) * cos(place.x) * east * east;
    angles[i] = 2.0f * atan2(sqrt(a), sqrt(1.0f - a));
}

kernel void tone_map(global const float *in, global float *out, float exposure, float gamma, int n) {
    int i = get_global_id(0);
    if (i < n)
        out[i] = pow(tanh(exposure * in[i]), 1.0f / gamma);
}
