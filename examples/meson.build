project('saxpy', 'cpp')
executable('saxpy', 'saxpy.cpp')
