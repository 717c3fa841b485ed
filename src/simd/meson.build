# Each source is compiled once for each instruction set; simd.pyx picks one at import.
simd_sources = files(
  'columns.c',
  'geometry.c',
  'integrands.c',
  'links.c',
  'pack.c',
  'taper.c',
  'tiles.c',
)

# Never -ffast-math: it turns on flush-to-zero for the whole process.
gnu = cc.get_id() == 'clang-cl' ? '/clang:' : ''
math_args = cc.get_supported_arguments(gnu + '-fno-trapping-math', gnu + '-fno-math-errno', gnu + '-ffp-contract=fast')

if cc.get_id() == 'msvc'
  warning('MSVC cannot compile the vector kernels, so fits will be slower. Set CC=clang-cl to have them.')
endif

simd_paths = {'baseline': []}
simd_args = []
avx2_args = ['-mavx2', '-mfma']
avx512_args = avx2_args + ['-mavx512f', '-mavx512dq', '-mavx512vl', gnu + '-mprefer-vector-width=512']
# MinGW's GCC spills AVX vectors with aligned moves to a stack that it does not align (GCC bug 54412).
mingw = host_machine.system() == 'windows' and cc.get_id() == 'gcc'
if host_machine.cpu_family() == 'x86_64' and not mingw and cc.has_multi_arguments(avx512_args)
  simd_paths += {'avx2': avx2_args, 'avx512': avx512_args}
  simd_args += '-DSIMD_X86'
endif

simd_libraries = []
foreach path, args : simd_paths
  simd_libraries += static_library(
    'simd_' + path, simd_sources,
    c_args: math_args + simd_args + args + ['-DSIMD_SUFFIX=' + path],
    gnu_symbol_visibility: 'hidden',
  )
endforeach

simd_dep = declare_dependency(
  link_with: simd_libraries,
  compile_args: math_args + simd_args,
  include_directories: '..',
  dependencies: cc.find_library('m', required: false),
)
