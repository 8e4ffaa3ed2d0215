float4 pull(float4 self, float4 other, float softening) {
    float4 gap = other - self;
    gap.w = 0.0f;
    float inverse = rsqrt(gap.x * gap.x + gap.y * gap.y + gap.z * gap.z + softening);
    return gap * (other.w * inverse * inverse * inverse);
}

kernel void nbody(global const float4 *bodies, global float4 *forces, int n, float softening) {
    int i = get_global_id(0);
    float4 self = bodies[i], force = 0.0f;
    for (int j = 0; j < n; j++)
        force += pull(self, bodies[j], softening);
    forces[i] = force;
}

kernel void nbody_tiled(global const float4 *bodies, global float4 *forces, int n, float softening,
                        local float4 *tile) {
    int me = get_local_id(0), size = get_local_size(0);
    float4 self = bodies[get_global_id(0)], force = 0.0f;
    for (int start = 0; start < n; start += size) {
        tile[me] = bodies[start + me];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int j = 0; j < size; j++)
            force += pull(self, tile[j], softening);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    forces[get_global_id(0)] = force;
}

kernel void lennard_jones(global const float4 *atoms, global const int *neighbours,
                          global float4 *forces, int n, int count, float cutoff) {
    int i = get_global_id(0);
    float3 self = atoms[i].xyz, force = 0.0f;
    for (int k = 0; k < count; k++) {
        float3 gap = self - atoms[neighbours[k * n + i]].xyz;
        float squared = dot(gap, gap);
        if (squared < cutoff) {
            float inverse = 1.0f / (squared + 1.0f);
            float sixth = inverse * inverse * inverse;
            force += gap * (inverse * sixth * (2.0f * sixth - 1.0f));
        }
    }
    forces[i] = (float4)(force, 0.0f);
}

typedef struct {
    float x, y, z;
    float vx, vy, vz;
    float age;
} Particle;

kernel void bounce(global Particle *particles, float dt, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    Particle p = particles[i];
    if (p.y < 0.0f) {
        p.y = -p.y;
        p.vy *= -0.8f;
    }
    p.vy -= 9.8f * dt;
    p.x += p.vx * dt;
    p.y += p.vy * dt;
    p.z += p.vz * dt;
    p.age += dt;
    particles[i] = p;
}

typedef struct {
    float3 origin, direction;
} Ray;

bool hits(const Ray *ray, float4 sphere, float *distance) {
    float3 offset = sphere.xyz - ray->origin;
    float along = dot(offset, ray->direction);
    float inside = along * along - dot(offset, offset) + sphere.w * sphere.w;
    if (inside < 0.0f)
        return false;
    *distance = along - sqrt(inside);
    return *distance > 0.0f;
}

kernel void trace_spheres(global const float4 *spheres, int count, global float *shades) {
    int x = get_global_id(0), y = get_global_id(1);
    int width = get_global_size(0), height = get_global_size(1);
    Ray ray = {(float3)(0.0f), normalize((float3)(x - width / 2, y - height / 2, width))};
    float nearest = INFINITY, distance;
    int seen = -1;
    for (int s = 0; s < count; s++) {
        if (hits(&ray, spheres[s], &distance) && distance < nearest) {
            nearest = distance;
            seen = s;
        }
    }
    float shade = 0.0f;
    if (seen >= 0) {
        float3 normal = normalize(ray.origin + nearest * ray.direction - spheres[seen].xyz);
        shade = 0.1f + fmax(dot(normal, (float3)(0.0f, 0.6f, -0.8f)), 0.0f);
    }
    shades[y * width + x] = shade;
}
