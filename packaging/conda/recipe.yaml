# `scripts/package conda` gives this recipe to rattler-build. It packs the same programs as the
# other packages hold, which that script has built with conda-forge's toolchain.
package:
  name: ferrocl
  version: ${{ env.get("PACKAGE_VERSION") }}

source:
  path: ${{ env.get("PACKAGE_TREE") }}
  use_gitignore: false

build:
  script:
    - cp -a bin lib share "$PREFIX"
    # The environment's loader reads this folder. conda corrects the path as it installs the file.
    - mkdir -p "$PREFIX/etc/OpenCL/vendors"
    - echo "$PREFIX/lib/ferrocl/libferrocl.so" >"$PREFIX/etc/OpenCL/vendors/ferrocl.icd"
  dynamic_linking:
    binary_relocation: false

requirements:
  run:
    - __glibc >=2.28
    - ocl-icd

tests:
  - script:
      - FERROCL_CACHE_DIR=off ferrocl doctor

about:
  summary: An OpenCL device for the CPU, which can check kernels for mistakes
  license: MIT OR Apache-2.0
  license_file: share/doc/ferrocl/licences/LICENSE-*
