name: Set up Ferrocl
description: Installs Ferrocl, an OpenCL device for the CPU, and restores its cache of compiled kernels
inputs:
  tarball:
    description: >-
      The path of a tarball from scripts/package. Without one, the action builds its own source
      the first time, and keeps the result in GitHub's cache
    default: ""
  cache-key:
    description: Keeps the kernels of this job apart from those of others, as in a matrix
    default: ${{ github.job }}
runs:
  using: composite
  # Inputs reach the script only as variables, so they are never read as shell code.
  steps:
    - id: plan
      shell: bash
      env:
        CACHE_KEY: ${{ inputs.cache-key }}
      run: '"$GITHUB_ACTION_PATH/packaging/action" plan'
    - id: built
      if: inputs.tarball == ''
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/ferrocl/package
        key: ${{ steps.plan.outputs.package-key }}
    - if: inputs.tarball == '' && steps.built.outputs.cache-hit != 'true'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/packaging/action" build'
    # Saved at once, so that a job whose tests fail does not have to build again.
    - if: inputs.tarball == '' && steps.built.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/ferrocl/package
        key: ${{ steps.plan.outputs.package-key }}
    - uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/ferrocl/kernels
        key: ${{ steps.plan.outputs.kernels-key }}${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ${{ steps.plan.outputs.kernels-key }}
    - shell: bash
      env:
        TARBALL: ${{ inputs.tarball }}
      run: '"$GITHUB_ACTION_PATH/packaging/action" install'
