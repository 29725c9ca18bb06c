import { jobPath } from '../../support/scratch.ts';
import { storeContract } from '../contract.ts';
import { storeModel } from '../model.ts';

const newJob = () => ({ dir: jobPath() });

storeContract(newJob);
storeModel(newJob);
